"""Pictures of a recording: `gather` reduces it in flat memory, and `draw` lays it out."""
