"""Text, LaTeX and Markdown for the display tree."""
