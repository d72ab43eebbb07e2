//! What `certify` says when it proves nothing.
