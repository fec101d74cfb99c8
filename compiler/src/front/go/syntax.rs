//! A Go file, reduced to its imports, types and constants. Names are not resolved here.

use tree_sitter::{Node, Parser};

use super::comments::Comments;
use super::literal::unquote;
use crate::Diagnostic;
use crate::front::comment::Comment;
use crate::pack::ir::Position;

/// How deeply a type or a constant's expression may nest.
pub(super) const MAX_DEPTH: usize = 100;

#[derive(Default)]
pub(super) struct File {
    /// Its name in diagnostics and packs.
    pub(super) name: String,
    pub(super) package: String,
    /// Every comment of a `doc.go`; of another file, those above the package clause.
    pub(super) header: Comment,
    pub(super) imports: Vec<Import>,
    pub(super) types: Vec<TypeDecl>,
    pub(super) constants: Vec<ConstDecl>,
    /// The `Group` and `Version` of a package-level `schema.GroupVersion` literal.
    pub(super) group_version: Option<(Expr, Expr)>,
    pub(super) warnings: Vec<Diagnostic>,
}

pub(super) struct Import {
    pub(super) alias: Option<String>,
    pub(super) path: String,
}

pub(super) struct TypeDecl {
    pub(super) name: String,
    pub(super) at: Position,
    /// It is `type A = B`.
    pub(super) alias: bool,
    pub(super) ty: TypeExpr,
    pub(super) comment: Comment,
    /// The comment and the one above it, which both may hold generator tags.
    pub(super) directives: Comment,
}

/// `Name` or `qualifier.Name`.
#[derive(Clone)]
pub(super) struct Name {
    pub(super) qualifier: Option<String>,
    pub(super) name: String,
    pub(super) at: Position,
}

pub(super) enum TypeExpr {
    Name(Name),
    Pointer(Box<TypeExpr>),
    Slice(Box<TypeExpr>),
    Map(Box<TypeExpr>, Box<TypeExpr>),
    Struct(Position, Vec<Field>),
    Interface,
    Unsupported(&'static str),
}

/// An exported field.
pub(super) struct Field {
    pub(super) name: String,
    pub(super) at: Position,
    pub(super) embedded: bool,
    pub(super) ty: TypeExpr,
    pub(super) struct_tag: String,
    pub(super) comment: Comment,
}

pub(super) struct ConstDecl {
    pub(super) name: String,
    pub(super) at: Position,
    pub(super) value: Expr,
    pub(super) comment: Comment,
}

/// A constant expression, as far as it can yield a string.
#[derive(Clone)]
pub(super) enum Expr {
    String(String),
    Name(Name),
    /// `T(x)`, and also `const C T = x`.
    Convert(Name, Box<Expr>),
    Concat(Box<Expr>, Box<Expr>),
    Other,
}

pub(super) fn is_exported(name: &str) -> bool {
    name.starts_with(char::is_uppercase)
}

pub(super) fn position(node: Node<'_>) -> Position {
    let start = node.start_position();
    Position(start.row as u32 + 1, start.column as u32 + 1)
}

/// A quick test that spares the parser most generated code.
pub(super) fn may_declare(source: &str) -> bool {
    let starts_statement = |keyword: &str| {
        memchr::memmem::find_iter(source.as_bytes(), keyword).any(|at| {
            let before = source[..at].trim_end_matches([' ', '\t']);
            (before.ends_with(['\n', ';']) || before.ends_with("*/"))
                && source[at + keyword.len()..].starts_with([' ', '\t', '(', '\r', '\n', '/'])
        })
    };
    starts_statement("type")
        || starts_statement("const")
        || ["+k8s:", "+dv-lint:", "+groupName", "schema.GroupVersion{"]
            .iter()
            .any(|text| source.contains(text))
}

pub(super) fn parse(name: String, source: &str) -> Result<File, Diagnostic> {
    let mut parser = Parser::new();
    parser.set_language(&tree_sitter_go::LANGUAGE.into()).expect("the grammar fits the parser");
    let tree = parser.parse(source, None).expect("a parser with a language always yields a tree");
    let comments = Comments::collect(tree.root_node(), source);
    let mut reader = FileReader { source, comments, file: File { name, ..File::default() } };
    for node in children(tree.root_node()) {
        reader.declaration(node)?;
    }
    if reader.file.package.is_empty() {
        let message = "a Go file must start with a package clause";
        return Err(Diagnostic::error(&reader.file.name, Position(1, 1), message));
    }
    reader.file.warnings = reader.comments.misplaced(&reader.file.name);
    Ok(reader.file)
}

struct FileReader<'a> {
    source: &'a str,
    comments: Comments,
    file: File,
}

impl<'a> FileReader<'a> {
    fn declaration(&mut self, node: Node<'_>) -> Result<(), Diagnostic> {
        match node.kind() {
            // Code may use syntax newer than the grammar, and nothing in it matters here.
            "function_declaration" | "method_declaration" => {}
            "var_declaration" => self.group_version(node, 0),
            _ if node.has_error() => return Err(self.syntax_error(node)),
            "package_clause" => {
                let is_doc = self.file.name.rsplit(['/', '\\']).next() == Some("doc.go");
                let line = position(node).0;
                self.file.header = self.comments.before(if is_doc { u32::MAX } else { line });
                // Further down, these belong to a type and must not spread to the others.
                (self.file.header.markers)
                    .retain(|tag| tag.at.0 < line || !tag.text.contains("Subresource="));
                self.file.package = self.text(children(node).first().copied()).to_owned();
            }
            "import_declaration" | "import_spec_list" | "type_declaration" => {
                children(node).into_iter().try_for_each(|child| self.declaration(child))?;
            }
            "import_spec" => self.file.imports.push(Import {
                alias: node.child_by_field_name("name").map(|n| self.text(Some(n)).to_owned()),
                path: unquote(self.text(node.child_by_field_name("path"))).unwrap_or_default(),
            }),
            "type_spec" | "type_alias" => self.type_decl(node)?,
            "const_declaration" => self.constants(node),
            _ => return Err(self.syntax_error(node)),
        }
        Ok(())
    }

    fn syntax_error(&self, mut node: Node<'_>) -> Diagnostic {
        while let Some(child) = node.children(&mut node.walk()).find(Node::has_error) {
            node = child;
        }
        let message = match node.is_missing() {
            true => format!("Go syntax error: expected `{}`", node.kind()),
            false => "Go syntax error".to_owned(),
        };
        Diagnostic::error(&self.file.name, position(node), message)
    }

    fn text(&self, node: Option<Node<'_>>) -> &'a str {
        node.map_or("", |node| &self.source[node.byte_range()])
    }

    fn type_decl(&mut self, node: Node<'_>) -> Result<(), Diagnostic> {
        let at = position(node);
        let comment = self.comments.claim(at);
        let mut directives = self.comments.detached(at);
        directives.markers.extend(comment.markers.iter().cloned());
        let ty = match node.child_by_field_name("type_parameters") {
            Some(_) => TypeExpr::Unsupported("generic type"),
            None => self.type_expr(node.child_by_field_name("type"), 0)?,
        };
        let name = self.text(node.child_by_field_name("name")).to_owned();
        let alias = node.kind() == "type_alias";
        self.file.types.push(TypeDecl { name, at, alias, ty, comment, directives });
        Ok(())
    }

    fn type_expr(&mut self, node: Option<Node<'_>>, depth: usize) -> Result<TypeExpr, Diagnostic> {
        let Some(node) = node else { return Ok(TypeExpr::Unsupported("incomplete type")) };
        if depth > MAX_DEPTH {
            let message = format!("this type is nested more than {MAX_DEPTH} levels deep");
            return Err(Diagnostic::error(&self.file.name, position(node), message));
        }
        if let Some(name) = self.name(node) {
            return Ok(TypeExpr::Name(name));
        }
        let only_child = children(node).first().copied();
        let mut inner = |node| self.type_expr(node, depth + 1).map(Box::new);
        Ok(match node.kind() {
            "parenthesized_type" => *inner(only_child)?,
            "pointer_type" => TypeExpr::Pointer(inner(only_child)?),
            "slice_type" => TypeExpr::Slice(inner(node.child_by_field_name("element"))?),
            "map_type" => TypeExpr::Map(
                inner(node.child_by_field_name("key"))?,
                inner(node.child_by_field_name("value"))?,
            ),
            "struct_type" => {
                let mut fields = Vec::new();
                for declaration in only_child.map(children).unwrap_or_default() {
                    self.fields(declaration, depth + 1, &mut fields)?;
                }
                TypeExpr::Struct(position(node), fields)
            }
            "interface_type" => TypeExpr::Interface,
            "array_type" => TypeExpr::Unsupported("fixed-size array"),
            "channel_type" => TypeExpr::Unsupported("channel"),
            "function_type" => TypeExpr::Unsupported("function"),
            _ => TypeExpr::Unsupported("generic type"),
        })
    }

    fn fields(
        &mut self,
        node: Node<'_>,
        depth: usize,
        out: &mut Vec<Field>,
    ) -> Result<(), Diagnostic> {
        let type_node = node.child_by_field_name("type");
        let mut names: Vec<_> = node.children_by_field_name("name", &mut node.walk()).collect();
        let embedded = names.is_empty();
        if embedded {
            let base = type_node.map(|ty| ty.child_by_field_name("type").unwrap_or(ty));
            names.extend(base.map(|ty| ty.child_by_field_name("name").unwrap_or(ty)));
        }
        // `A, B struct{...}` repeats its type, which would multiply at each level of nesting.
        let depth = if names.len() > 1 { depth + MAX_DEPTH / 3 } else { depth };
        for name_node in names {
            let (name, at) = (self.text(Some(name_node)).to_owned(), position(name_node));
            if !is_exported(&name) {
                continue;
            }
            let mut ty = self.type_expr(type_node, depth)?;
            if embedded && self.text(Some(node)).starts_with('*') {
                ty = TypeExpr::Pointer(Box::new(ty));
            }
            let struct_tag =
                unquote(self.text(node.child_by_field_name("tag"))).unwrap_or_default();
            out.push(Field {
                name,
                at,
                embedded,
                ty,
                struct_tag,
                comment: self.comments.claim(at),
            });
        }
        Ok(())
    }

    fn name(&self, node: Node<'_>) -> Option<Name> {
        let part = |field| self.text(node.child_by_field_name(field)).to_owned();
        let (qualifier, name) = match node.kind() {
            "type_identifier" | "identifier" => (None, self.text(Some(node)).to_owned()),
            "qualified_type" => (Some(part("package")), part("name")),
            "selector_expression" => (Some(part("operand")), part("field")),
            _ => return None,
        };
        Some(Name { qualifier, name, at: position(node) })
    }

    fn constants(&mut self, node: Node<'_>) {
        // A line with no values repeats those of the line before.
        let mut values = Vec::new();
        for spec in children(node) {
            if let Some(list) = spec.child_by_field_name("value") {
                let ty = spec.child_by_field_name("type").and_then(|ty| self.name(ty));
                let typed = |value| match &ty {
                    Some(ty) => Expr::Convert(ty.clone(), Box::new(value)),
                    None => value,
                };
                values = children(list).into_iter().map(|v| typed(self.expr(v, 0))).collect();
            }
            let names = children(spec).into_iter().filter(|name| name.kind() == "identifier");
            for (name_node, value) in names.zip(values.iter().cloned()) {
                let (name, at) = (self.text(Some(name_node)).to_owned(), position(name_node));
                let comment = self.comments.claim(at);
                if name != "_" {
                    self.file.constants.push(ConstDecl { name, at, value, comment });
                }
            }
        }
    }

    fn expr(&self, node: Node<'_>, depth: usize) -> Expr {
        let inner = |node| Box::new(self.expr(node, depth + 1));
        let operator = self.text(node.child_by_field_name("operator"));
        match (node.kind(), &children(node)[..]) {
            _ if depth > MAX_DEPTH => None,
            ("interpreted_string_literal" | "raw_string_literal", _) => {
                unquote(self.text(Some(node))).map(Expr::String)
            }
            ("parenthesized_expression" | "literal_element", &[only])
            | ("argument_list", &[only]) => Some(*inner(only)),
            ("binary_expression", &[left, right]) if operator == "+" => {
                Some(Expr::Concat(inner(left), inner(right)))
            }
            ("call_expression", &[function, arguments]) => match *inner(function) {
                Expr::Name(ty) => Some(Expr::Convert(ty, inner(arguments))),
                _ => None,
            },
            _ => self.name(node).map(Expr::Name),
        }
        .unwrap_or(Expr::Other)
    }

    fn group_version(&mut self, node: Node<'_>, depth: usize) {
        let ty = self.text(node.child_by_field_name("type"));
        if node.kind() == "composite_literal" && ty == "schema.GroupVersion" {
            let members = node.child_by_field_name("body").map(children).unwrap_or_default();
            let member = |key| {
                members.iter().find_map(|&member| match children(member)[..] {
                    [name, value] if self.text(Some(name)) == key => Some(self.expr(value, 0)),
                    _ => None,
                })
            };
            let found = member("Group").zip(member("Version"));
            self.file.group_version = self.file.group_version.take().or(found);
        } else if depth < 4 {
            children(node).into_iter().for_each(|child| self.group_version(child, depth + 1));
        }
    }
}

/// The children that carry meaning: no punctuation and no comments.
fn children(node: Node<'_>) -> Vec<Node<'_>> {
    node.named_children(&mut node.walk()).filter(|child| child.kind() != "comment").collect()
}
