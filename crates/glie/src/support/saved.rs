//! Saved forms: the types that are written to files and pickles in place of the private ones.

/// Declares the saved form of each type, as a struct of its own with these fields, and serialises the type through it.
///
/// A form is the file format, so its names never change. When a field gets another name, `new as "old"` keeps the old
/// one in files. A field that is added needs `#[serde(default)]`. After a semicolon come the fields that are not saved.
macro_rules! saved_forms {
    ($($type:ident $(<$item:ident>)? {
        $($(#[$option:meta])* $field:ident $(as $name:literal)?: $saved:ty),* $(,)? $(; $($unsaved:ident),*)?
    })*) => {$(
        const _: () = {
            use std::borrow::Cow;

            #[derive(serde::Serialize, serde::Deserialize)]
            struct Form<'a, $($item: Clone)?> {
                $(#[serde(skip)] item: std::marker::PhantomData<$item>,)?
                $($(#[$option])* $(#[serde(rename = $name)])? $field: Cow<'a, $saved>,)*
            }

            impl<$($item: Clone)?> serde::Serialize for $type<$($item)?>
            where
                for<'a> Form<'a, $($item)?>: serde::Serialize,
            {
                fn serialize<S: serde::Serializer>(&self, out: S) -> std::result::Result<S::Ok, S::Error> {
                    Form { $(item: std::marker::PhantomData::<$item>,)? $($field: Cow::Borrowed(&self.$field),)* }.serialize(out)
                }
            }

            impl<'de, $($item: Clone)?> serde::Deserialize<'de> for $type<$($item)?>
            where
                for<'a> Form<'a, $($item)?>: serde::Deserialize<'de>,
            {
                fn deserialize<D: serde::Deserializer<'de>>(source: D) -> std::result::Result<Self, D::Error> {
                    let form = Form::<$($item)?>::deserialize(source)?;
                    Ok(Self { $($field: form.$field.into_owned(),)* $($($unsaved: Default::default(),)*)? })
                }
            }
        };
    )*};
}
pub(crate) use saved_forms;

/// As [`saved_forms`], for an enum. Each variant has its name in files, and what it holds.
macro_rules! saved_variants {
    ($($type:ident { $($variant:ident as $name:literal $holds:tt),* $(,)? })*) => {$(
        const _: () = {
            type Live = $type;

            #[derive(serde::Serialize, serde::Deserialize)]
            #[serde(remote = "Live")]
            enum Form { $(#[serde(rename = $name)] $variant $holds,)* }

            impl serde::Serialize for $type {
                fn serialize<S: serde::Serializer>(&self, out: S) -> std::result::Result<S::Ok, S::Error> {
                    Form::serialize(self, out)
                }
            }

            impl<'de> serde::Deserialize<'de> for $type {
                fn deserialize<D: serde::Deserializer<'de>>(source: D) -> std::result::Result<Self, D::Error> {
                    Form::deserialize(source)
                }
            }
        };
    )*};
}
pub(crate) use saved_variants;

#[test]
fn a_renamed_field_keeps_its_name_in_files_and_an_added_one_takes_its_default() {
    #[derive(Debug, PartialEq)]
    struct Today {
        renamed: u32,
        added: bool,
        cache: u32,
    }
    saved_forms!(Today { renamed as "first": u32, #[serde(default)] added: bool; cache });
    let opened: Today = serde_json::from_str(r#"{"first":7,"dropped":1}"#).unwrap();
    assert_eq!(opened, Today { renamed: 7, added: false, cache: 0 });
    assert_eq!(serde_json::to_string(&opened).unwrap(), r#"{"first":7,"added":false}"#);
}
