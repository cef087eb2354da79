//! SQL on one table, lowered to totals over its rows. Nothing here is cryptography.
//!
//! A [`Schema`] gives each column a range of whole numbers, its *codes*: a decimal is counted in its last
//! place, a date in days, a category by its label's rank, and a text as its bytes. Codes are ordered as their
//! values are, so every comparison is one of integers.
//!
//! A [`Query`] has two halves. The server's half is an
//! [`Aggregation`](whorl_compile::slots::Aggregation): for each group that the schema allows, some counts
//! and sums under the group's condition. The key holder's half, [`Query::answer`], turns those totals into
//! averages and variances, drops the empty groups, and applies HAVING, ORDER BY and LIMIT.

mod answer;
mod bind;
mod cell;
mod error;
mod expression;
mod query;
mod schema;
mod syntax;
mod value;

pub use answer::Answer;
pub use cell::{Cell, Date, Decimal};
pub use error::{Error, Result};
pub use query::{Query, named_columns};
pub use schema::{Column, Declared, Reading, Schema, Stored, Survey};
