//! Which subschemas apply where: the part of a JSON Schema that tags and rules travel along.

use crate::{
    Value,
    shape::{InlineRule, StrayTags},
};

/// The subschemas that can be reached from the root, which is the first. They link by position.
pub(crate) struct Graph {
    pub subschemas: Vec<Subschema>,
    /// The longest chain of them that applies to one value.
    pub height: usize,
    /// The top of each referenced document that has tag paths or rules, with the reference's position.
    pub reference_roots: Vec<(usize, usize)>,
    pub stray_tags: Vec<StrayTags>,
}

/// One schema within a JSON Schema. Other subschemas are given by their positions.
#[allow(missing_docs, reason = "the fields are JSON Schema's own keywords")]
#[derive(Default)]
pub struct Subschema {
    /// An absolute URI for it.
    pub location: String,
    /// The position of the reference that holds it, if that one has tag paths or rules.
    pub declared_in: Option<usize>,
    pub tags: Vec<String>,
    pub checks: Vec<InlineRule>,
    pub title: Option<String>,
    pub description: Option<String>,
    pub default: Option<Value>,
    pub format: Option<String>,
    pub is_deprecated: bool,
    /// The names in `type`, or the types of the values in `enum` and `const`.
    pub types: Vec<String>,
    /// The values in `enum` and `const`, as JSON.
    pub constants: Vec<String>,
    /// It is `false`, which nothing satisfies.
    pub is_false: bool,
    pub required: Vec<String>,
    /// It asks nothing of a value but its type, its properties and its items.
    pub has_only_structure: bool,

    // What applies to the value itself.
    pub references: Vec<usize>,
    /// Where its dynamic references lead in the first scope that reaches it. Format version 1
    /// encrypted every scope by those targets' tags, so a reader has to look there too.
    pub first_scope_references: Vec<usize>,
    pub all_of: Vec<usize>,
    pub any_of: Vec<usize>,
    pub one_of: Vec<usize>,
    /// `if`, `then` and `else`.
    pub condition: Option<(usize, Option<usize>, Option<usize>)>,
    /// What applies if an object has the member.
    pub dependent: Vec<(String, usize)>,
    pub not: Option<usize>,

    // What applies to its members and items.
    pub properties: Vec<(String, usize)>,
    pub pattern_properties: Vec<(String, usize)>,
    pub additional_properties: Option<usize>,
    pub unevaluated_properties: Option<usize>,
    pub prefix_items: Vec<usize>,
    /// For the items after the prefix.
    pub items: Option<usize>,
    pub unevaluated_items: Option<usize>,
    pub contains: Option<usize>,

    // What applies to text that no rule can replace piece by piece.
    pub property_names: Option<usize>,
    /// `contentSchema`, which describes the document that a string holds.
    pub content: Option<usize>,
}

impl Subschema {
    /// The subschemas that may apply to the same value.
    pub fn in_place(&self) -> impl Iterator<Item = usize> {
        let conditional = self.condition.into_iter().flat_map(|(test, a, b)| [Some(test), a, b]);
        (self.references.iter().chain(&self.all_of).chain(&self.any_of).chain(&self.one_of))
            .copied()
            .chain(conditional.flatten())
            .chain(self.dependent.iter().map(|(_, schema)| *schema))
    }

    /// The subschemas that may apply to a member that `properties` does not name.
    pub fn undeclared(&self) -> impl Iterator<Item = usize> {
        (self.pattern_properties.iter().map(|(_, schema)| *schema))
            .chain(self.additional_properties)
            .chain(self.unevaluated_properties)
    }

    /// Every subschema that describes this value or a part of it.
    pub fn children(&self) -> impl Iterator<Item = usize> {
        (self.properties.iter().map(|(_, child)| *child))
            .chain(self.undeclared())
            .chain(self.in_place())
            .chain(self.elements())
            .chain(self.property_names)
            .chain(self.content)
    }

    /// The subschemas that may apply to an item.
    pub fn elements(&self) -> impl Iterator<Item = usize> {
        let rest = [self.items, self.unevaluated_items, self.contains];
        self.prefix_items.iter().copied().chain(rest.into_iter().flatten())
    }
}
