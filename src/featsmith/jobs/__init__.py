"""The work of each command, from files to files. The learning libraries are imported only by jobs that learn."""
