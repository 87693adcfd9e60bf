//! What the settings of every verb share: reading them by name, with errors that name the setting.

use serde::de::{DeserializeOwned, Error as _};
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::{Map, Value};

use super::error::{Error, Result, invalid, unknown_name};
use super::text;

/// Settings by name, as they come from Python keywords or a study file.
pub type Named = Map<String, Value>;

/// The settings of one verb, which have the same names and defaults in Rust, Python, study files and flags.
pub trait Settings: Default + Serialize + DeserializeOwned {
    /// Every setting by name. One that is not set is null.
    fn to_named(&self) -> Named {
        match serde_json::to_value(self) {
            Ok(Value::Object(named)) => named,
            _ => unreachable!("settings are structs of plain values"),
        }
    }

    /// The defaults, changed by `named`. Null leaves a default as it is.
    fn from_named(named: &Named) -> Result<Self> {
        let given =
            || named.iter().filter(|(_, value)| !value.is_null()).map(|(name, value)| (name.clone(), value.clone()));
        if let Ok(settings) = Self::deserialize(Value::Object(given().collect())) {
            return Ok(settings);
        }
        let known = Self::default().to_named();
        for (name, value) in given() {
            if !known.contains_key(&name) {
                invalid!("{}", unknown_name("setting", &name, &Vec::from_iter(known.keys())));
            }
            Self::deserialize(Value::Object(Named::from_iter([(name.clone(), value)])))
                .map_err(|cause| Error::Invalid(format!("{name}: {cause}")))?;
        }
        invalid!("the settings cannot be read")
    }
}

/// Reads a count that may be written `100000`, `1e5` or `"100k"`.
pub(crate) fn count<'de, D: Deserializer<'de>, T: From<u64>>(source: D) -> std::result::Result<T, D::Error> {
    text::parse_count(&typed(source)?).map(T::from).map_err(D::Error::custom)
}

/// As [`count`], for one that may be null.
pub(crate) fn optional_count<'de, D: Deserializer<'de>>(source: D) -> std::result::Result<Option<u64>, D::Error> {
    Option::<Value>::deserialize(source)?.map(count).transpose().map_err(D::Error::custom)
}

/// A value as the user would have typed it in a flag.
pub(crate) fn typed<'de, D: Deserializer<'de>>(source: D) -> std::result::Result<String, D::Error> {
    Ok(as_typed(&Value::deserialize(source)?))
}

/// A value as the user would have typed it in a flag.
pub fn as_typed(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), String::from)
}

/// Refuses a discount outside 0 to 1.
pub(crate) fn checked_discount(discount: Option<f64>) -> Result<f64> {
    match discount {
        Some(discount) if (0.0..=1.0).contains(&discount) => Ok(discount),
        Some(discount) => invalid!("the discount is {discount}; it must be from 0 to 1, such as 0.99"),
        None => invalid!("the discount is part of the problem and is never guessed; give a discount, such as 0.99"),
    }
}

/// Reads and writes a type through its `FromStr` and `Display`, so that settings hold what a user types.
macro_rules! serde_as_text {
    ($type:ty) => {
        impl serde::Serialize for $type {
            fn serialize<S: serde::Serializer>(&self, out: S) -> std::result::Result<S::Ok, S::Error> {
                out.collect_str(self)
            }
        }

        impl<'de> serde::Deserialize<'de> for $type {
            fn deserialize<D: serde::Deserializer<'de>>(source: D) -> std::result::Result<Self, D::Error> {
                $crate::support::settings::typed(source)?.parse().map_err(serde::de::Error::custom)
            }
        }
    };
}
pub(crate) use serde_as_text;

/// Declares a setting that is one of a few names. The first is the default.
macro_rules! choices {
    ($(#[$about:meta])* $type:ident, $kind:literal { $($(#[$doc:meta])* $variant:ident = $name:literal,)* }) => {
        $(#[$about])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        #[cfg_attr(feature = "clap", derive(clap::ValueEnum))]
        pub enum $type {
            $($(#[$doc])* #[cfg_attr(feature = "clap", value(name = $name))] $variant,)*
        }

        impl $type {
            /// Every choice, the default first.
            pub const ALL: &[Self] = &[$(Self::$variant),*];
        }

        impl Default for $type {
            fn default() -> Self {
                Self::ALL[0]
            }
        }

        impl std::fmt::Display for $type {
            fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                out.write_str(match self { $(Self::$variant => $name),* })
            }
        }

        impl std::str::FromStr for $type {
            type Err = String;

            fn from_str(typed: &str) -> std::result::Result<Self, String> {
                match typed.trim().to_lowercase().replace(['_', ' '], "-").replace('+', "-plus").as_str() {
                    $($name => Ok(Self::$variant),)*
                    _ => Err($crate::support::error::unknown_name($kind, typed, &[$($name),*])),
                }
            }
        }

        $crate::support::settings::serde_as_text!($type);
    };
}
pub(crate) use choices;

/// Reads a state's label, which may have been written as a number.
pub(crate) fn optional_text<'de, D: Deserializer<'de>>(source: D) -> std::result::Result<Option<String>, D::Error> {
    Ok(Option::<Value>::deserialize(source)?.as_ref().map(as_typed))
}
