//! The automatic method.

mod ordered_gauss_seidel;

pub(crate) use self::ordered_gauss_seidel::OrderedGaussSeidel;
