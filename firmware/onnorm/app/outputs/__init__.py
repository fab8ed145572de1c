"""Where rows and news go. All the outputs that the settings ask for run together."""

# Events: rows stop and go on; an alarm begins, changes or ends; an output cannot do its work.
FAULT, MENDED, ALARM, NORMAL, TROUBLE = "fault", "mended", "alarm", "normal", "trouble"
