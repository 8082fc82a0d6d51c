"""What the browser shows. Pages compute nothing: they lay out Reports."""
