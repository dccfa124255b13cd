"""Takes URLs down, undoes that, and erases their captures."""
