"""The parts of manual.py."""
