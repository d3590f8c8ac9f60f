"""The audit report: a period on one page, or in one table, for somebody who has no turnlog."""
