"""Reads the files of a help centre as its readers see them, whichever program they were written for."""
