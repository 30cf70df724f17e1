// SPDX-License-Identifier: GPL-2.0
// Work for each part of rustc: macros, derives, traits, generics and optimization.
use std::collections::{BTreeMap, HashMap};
use std::fmt::Debug;
use std::hash::Hash;
use std::sync::mpsc::channel;

fn tally<T: Clone + Debug + Hash + Ord + Send + 'static>(items: Vec<T>) -> String {
    let (sender, receiver) = channel();
    std::thread::spawn(move || items.into_iter().try_for_each(|item| sender.send(item)).is_ok());
    let mut counts = HashMap::new();
    for item in receiver {
        *counts.entry(item).or_insert(0usize) += 1;
    }
    let sorted: BTreeMap<_, _> = counts.into_iter().filter(|(_, count)| *count > 1).collect();
    format!("{:?}", sorted)
}

macro_rules! records {
    ($($name:ident: $field:ty),*) => {
        $(
            #[derive(Clone, Debug, Default, Eq, Hash, Ord, PartialEq, PartialOrd)]
            struct $name {
                key: $field,
                rest: Vec<Option<$field>>,
            }
        )*

        fn main() {
            $(println!("{}", tally(vec![$name::default(); 3]));)*
        }
    };
}

records!(Text: String, Pair: (i32, char));
