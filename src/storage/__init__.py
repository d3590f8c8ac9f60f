"""What is on disk: the event log and its writer, blobs, texts, transcripts and workspaces."""
