"""Reads the team's own list of requirements, from a spreadsheet or a requirements tool."""
