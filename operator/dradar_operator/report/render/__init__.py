"""The output formats of a report: terminal, Markdown, HTML, JSON and CSV."""
