"""What every frontier must do; and what ours must, with every policy on every store."""
