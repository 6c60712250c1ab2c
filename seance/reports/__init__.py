"""What is shown to people, as text or Markdown."""
