"""Exact totals and percentiles for each value of some fields, however many values there are."""
