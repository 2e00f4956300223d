//! Magic division, lane exchange, software binary64 and functors for host and GPU code.
