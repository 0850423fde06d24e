//! Turns files, folders, archives and pipes into blocks of whole records.
