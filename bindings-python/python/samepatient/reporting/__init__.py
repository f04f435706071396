"""Files that describe a run: the HTML report and the review workbook."""
