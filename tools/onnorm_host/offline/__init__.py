"""The pipeline on the host: frames in, tables of rows out."""
