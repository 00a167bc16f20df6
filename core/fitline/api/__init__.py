"""What `import fitline` offers: the workflows in this process (`local`), and the same over HTTP (`client`)."""
