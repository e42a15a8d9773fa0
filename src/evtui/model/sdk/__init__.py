"""The Babysitter SDK's runs, their journals and their effects."""
