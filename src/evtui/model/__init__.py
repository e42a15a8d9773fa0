"""One reader for each producer. A reader gives names to the fields of that producer's records."""
