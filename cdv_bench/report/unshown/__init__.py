"""What a campaign's tests could not have shown, of the inputs and of the code."""
