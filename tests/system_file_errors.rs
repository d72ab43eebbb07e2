//! A faulty system file, through the commands. `model/tests/` has each fault's message.
