"""The search index and the previews: a file of their own, derived from the log and the transcripts."""
