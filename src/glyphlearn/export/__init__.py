"""Results as text, tables, documents, overlays and reports."""
