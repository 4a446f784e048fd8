"""Reports: one offline HTML file from plain data."""
