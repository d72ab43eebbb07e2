//! The simulated basin and the linearisation, against known answers.
