"""JSON Schema: checking arguments against one, checking one, and making one strict."""
