"""What an agent said and did, whichever producer recorded it."""
