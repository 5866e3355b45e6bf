"""One file for each library. All are loaded with the device, but for names that start with `_`."""
