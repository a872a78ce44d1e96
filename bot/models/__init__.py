"""Chat Completions and Responses behind one small interface."""
