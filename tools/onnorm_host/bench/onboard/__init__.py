"""Code that is sent, as text, to the runtime under test."""
