"""The docks, their shared plots and the background-task runner."""
