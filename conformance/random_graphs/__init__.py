"""Random graphs, written as Python source so that a failure can be pasted into a table of cases."""
