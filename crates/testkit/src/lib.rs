//! Internal to twisted-clover: the dense oracle and test fields.
