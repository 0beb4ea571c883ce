"""Who is asking, and what their roles let them do."""
