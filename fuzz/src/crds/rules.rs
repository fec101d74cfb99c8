//! Random CEL rules that pass upstream's type checker.
//!
//! A template spells a hole as `$` and the letter of its type. `#` and a letter binds the variable of
//! that lowercase letter for the rest of the template. A loop that makes a list in a map's random order
//! calls its variable `key`, so that the comparison can tell.

use serde_json::{Value, json};

use super::values::TEXTS;
use crate::Choices;

/// For each type: its letter, its literals, and the ways to compute it.
const GRAMMAR: &[(char, &str, &str)] = &[
    (
        'B',
        "true; false",
        "!$B; $B && $B; $B || $B; $B ? $B : $B; $H; $H; $H && $B; !$H || $B; $E; $E; $E; \
         $I == $I; $I < $I; $I >= $I; $I <= $D; $D > $D; $D == $D; $S == $S; $S != $S; $S < $S; \
         $U < $U; $U == $U; $T < $T; $T == $T; $Y == $Y; $L == $L; $M == $M; $P == $P; $Q == $Q; \
         $X == $I; $X == $S; $X > $I; type($X) == string; type($X) == int ? $X < $I : $X.startsWith($S); \
         $I in $L; $S in $M; $S in $P; $S in ['a', 'b']; \
         $S.startsWith($S); $S.endsWith($S); $S.contains($S); $S.matches(r'^\\w+$'); matches($S, '[0-9]'); \
         $L.all(i, #I$B); $L.exists(i, #I$B); $M.exists_one(s, #S$B); $P.all(s, #S$B); \
         $M.all(i, s, #I#S$B); $P.exists(s, i, #S#I$B); $O; $O; \
         $L.isSorted(); $M.isSorted(); $M.includes($S); sets.contains($L, $L); sets.equivalent($M, $M); \
         sets.intersects($M, $M); $P[?$S].hasValue(); optional.ofNonZeroValue($S).hasValue(); \
         isIP($S); isCIDR($S); ip($S).isLoopback(); ip.isCanonical($S); cidr($S).containsIP($S); \
         isURL($S); isQuantity($S); $Q.isInteger(); $Q.isLessThan($Q); isSemver($S); \
         semver($S, true).isGreaterThan(semver('1.0.0')); bool($S); \
         format.dns1123Label().validate($S).hasValue(); format.qualifiedName().validate($S).hasValue(); \
         format.dns1035LabelPrefix().validate($S).hasValue(); format.named($S).hasValue(); \
         $N < $N; $N == $N; $N >= $I; $D < $N; $Y < $Y; $B < $B; $V == $V; $V.hasValue(); $L != $L; \
         $X in [1, 2]; $X in ['a']; $X in []; $X == $D; $D in [0.5, 1.0]; has($P.a); \
         $L.exists(k, i, #I$B); $P.existsOne(s, i, #S#I$B); [$L] == [$L]; $L in [$L]; \
         optional.ofNonZeroValue($L).hasValue(); optional.ofNonZeroValue($P).hasValue(); \
         $A == $A; $A.isGlobalUnicast(); $A.isLinkLocalUnicast(); $A.isLinkLocalMulticast(); \
         $A.isUnspecified(); $C.containsIP($A); $C.containsCIDR($C); $C.containsCIDR($S); \
         $C == $C.masked(); $C.isMask(); semver($S, true) == semver($S, true); type($L) == list",
    ),
    (
        'I',
        "0; 1; 2; -1; 3",
        "$I + $I; $I - $I; $I * $I; $I / $I; $I % $I; -$I; $B ? $I : $I; size($S); $Y.size(); size($L); \
         $P.size(); $Z; $L[$I]; $P[$S]; $P.a; $P[?$S].orValue($I); $L[?$I].or($L.first()).orValue(7); \
         int($D); int($S); int($T); int($X); int(uint($I)); $L.sum(); $L.min(); $L.max(); $L.indexOf($I); \
         $M.lastIndexOf($S); $S.indexOf($S); $S.lastIndexOf($S); $S.indexOf($S, $I); $U.getSeconds(); \
         $U.getHours(); $U.getMilliseconds(); $T.getHours(); $T.getDayOfYear(); $T.getDate('+02:00'); \
         $T.getHours('Asia/Tokyo'); $Q.asInteger(); sign($Q); $Q.compareTo($Q); ip($S).family(); \
         cidr($S).prefixLength(); semver($S, true).minor(); url($S).getQuery().size(); int($N); \
         $V.value(); $V.orValue($I); $S.lastIndexOf($S, $I); $U.getMinutes(); $T.getFullYear(); \
         $T.getMonth(); $T.getDayOfMonth(); $T.getDayOfWeek(); $T.getMinutes('-00:30'); \
         $T.getSeconds($S); $T.getMilliseconds(); {1: 2, $I: $I}[$I]; \
         semver($S, true).compareTo(semver('1.0.0-rc.a'))",
    ),
    (
        'D',
        "0.5; 1.0; 2.5",
        "$D + $D; $D * $D; $D / $D; -$D; double($I); double($S); $Q.asApproximateFloat(); \
         $D - $D; double($N); $D * 1234.5; [$D, $D].sum(); [$D, $D].sort()[0]",
    ),
    (
        'S',
        "",
        "$S + $S; $B ? $S : $S; $M[$I]; string($I); string($D); string($B); string($Y); string($U); \
         string($T); string($X); $S.lowerAscii(); $S.upperAscii(); $S.trim(); $S.charAt($I); \
         $S.substring($I); $S.substring($I, $I); $S.replace($S, $S); $S.replace($S, $S, $I); $M.join(); \
         $M.join($S); $M.max(); $M.last().orValue($S); $S.find('[a-z]+'); strings.quote($S); \
         '%s-%d'.format([$S, $I]); '%.2f %s'.format([$D, $L]); url($S).getHost(); url($S).getHostname(); \
         url($S).getPort(); url($S).getScheme(); url($S).getEscapedPath(); string($C.masked()); \
         string($A); string($N); '%s'.format([$M]); '%s %s'.format([$P, [$D]]); '%f%%'.format([$D]); \
         '%x %X %o %b'.format([$S, $I, $N, $I]); '%s %s'.format([$U, [$T]]); '%s %s'.format([$Y, $D]); \
         '%s %d'.format([$X, $X]); $S.find($S)",
    ),
    (
        'N',
        "0u; 1u; 7u",
        "$N + $N; $N - $N; $N * $N; $N / $N; $N % $N; uint($I); uint($D); uint($S)",
    ),
    (
        'V',
        "optional.of(1); optional.ofNonZeroValue(0)",
        "$P.?a; $L[?$I]; $L.last(); $V.or($V); $V.optMap(i, #I$I); $V.optFlatMap(i, #I$V); \
         optional.of($P).a; {'a': $L}.?a[$I]; optional.ofNonZeroValue($I)",
    ),
    (
        'A',
        "ip('10.0.0.1'); ip('169.254.0.1'); ip('224.0.0.9'); ip('255.255.255.255'); ip('::'); \
         ip('fe80::1'); ip('ff02::1')",
        "ip($S); $C.ip()",
    ),
    (
        'C',
        "cidr('10.1.0.0/8'); cidr('10.0.0.1/32'); cidr('0.0.0.0/0'); cidr('fe80::/10')",
        "cidr($S)",
    ),
    ('Y', "b'a'; b''", "bytes($S); $Y + $Y"),
    ('U', "duration('1h'); duration('-1.5s')", "duration($S); $U + $U; $U - $U; $T - $T"),
    ('T', "timestamp('2021-01-01T00:00:00Z')", "timestamp($S); timestamp($I); $T + $U; $T - $U"),
    (
        'Q',
        "quantity('1'); quantity('1Ki'); quantity('500m')",
        "quantity($S); quantity($S); $Q.add($Q); $Q.sub($I)",
    ),
    (
        'L',
        "[1, 2]; [2, 1]; [0]",
        "[$I, $I]; [?$P[?$S], $I]; $L + $L; $L.filter(i, #I$B); $L.map(i, #I$I); $M.map(s, #S$B, $I); \
         $L.distinct(); $L.sort(); $L.reverse(); $L.slice($I, $I); [$L, $L].flatten(); lists.range($I % 5); \
         $L.sortBy(i, -i); $L.transformList(k, i, #I$I); $P.transformList(key, i, #I$I); \
         [$P[?$S], $L.first()].unwrapOpt(); \
         [[$L], [$L]].flatten($I).map(i, size([i])); [?$V]; optional.of($L).optMap(l, #L$L).value(); \
         optional.of($L).optFlatMap(l, #Loptional.of($L)).value(); \
         [optional.of($L)].map(o, o.value())[0]; ($B ? optional.of($L) : optional.none()).orValue($L)",
    ),
    (
        'M',
        "['a', 'b']; ['b', 'a']",
        "[$S]; $M + $M; $S.split($S); $S.split($S, $I); $S.findAll('.'); $S.findAll('a*', $I); \
         $P.map(s, s).sort(); $M.filter(s, #S$B); $M.sortBy(s, size(s)); $M.distinct(); \
         $M.transformList(i, s, #I#S$B, $S); $P.map(key, key); $P.filter(key, key != $S)",
    ),
    (
        'P',
        "{'a': 1}; {'a': 1, 'b': 2}",
        "{$S: $I}; {$S: $I, $S: $I}; {?$S: $V}; $P.transformMap(s, i, #S#I$I); \
         $M.transformMapEntry(i, s, #I#S{$S: $I}); optional.of($P).optMap(p, #P$P).value()",
    ),
    ('X', "dyn(1); dyn('a')", ""),
];

/// Gives `node` a rule about its own values.
pub(super) fn add(node: &mut Value, choices: &mut Choices<'_>) {
    let reads_old = choices.one_in(3);
    let is_optional = reads_old && choices.one_in(3);
    let mut scope = Scope::default();
    scope.enter("self", node, 2);
    let own = scope.clone();
    if reads_old {
        let old = match choices.below(4) {
            _ if !is_optional => "oldSelf",
            0 => "(true ? optional.of(oldSelf.orValue(self)) : oldSelf).value()",
            1 => "oldSelf.optMap(it, it).orValue(self)",
            _ => "oldSelf.orValue(self)",
        };
        scope.enter(old, node, 2);
        let paths = own.values.iter().map(|(path, _)| path);
        scope.equalities =
            paths.map(|path| format!("{path} == {}", path.replacen("self", old, 1))).collect();
    }
    let mut rule = json!({ "rule": scope.expression('B', 1 + choices.below(3), choices) });
    if is_optional {
        rule["optionalOldSelf"] = true.into();
    }
    match choices.below(12) {
        0 => rule["message"] = " no ".into(),
        1 => rule["messageExpression"] = own.expression('S', 1, choices).into(),
        // A message shows the whole of a value, where a rule shows one bit of it.
        4 | 5 => {
            let ty = choices.pick(&['S', 'S', 'S', 'I', 'I', 'D', 'L', 'M', 'P']);
            let value = own.expression(ty, 2, choices);
            let message = format!("'<%s>'.format([dyn({value})])");
            rule = json!({ "rule": format!("{message} == ''"), "messageExpression": message });
        }
        2 => {
            rule["reason"] = choices
                .pick(&["FieldValueForbidden", "FieldValueRequired", "FieldValueDuplicate"])
                .into()
        }
        3 if node["additionalProperties"].is_null() || node["additionalProperties"].is_object() => {
            rule["fieldPath"] = choices.pick(&[".a", ".a.b", "['x-y']", ".b['c']"]).into();
        }
        _ => {}
    }
    node["x-kubernetes-validations"] = json!([rule]);
}

/// What a rule can read.
#[derive(Clone, Default)]
struct Scope {
    /// Each path with the letter of its type, or `?` if the grammar has none.
    values: Vec<(String, char)>,
    presences: Vec<String>,
    equalities: Vec<String>,
    sized: Vec<String>,
    /// Lists of objects, and the schema of their items.
    lists: Vec<(String, Value)>,
}

impl Scope {
    fn enter(&mut self, path: &str, node: &Value, depth: usize) {
        if node["type"].is_null() && node["x-kubernetes-int-or-string"].is_null() {
            return;
        }
        self.values.push((path.into(), letter(node)));
        if node["type"] == "array" || node["additionalProperties"].is_object() {
            self.sized.push(format!("size({path})"));
        }
        if node["items"]["properties"].is_object() {
            self.lists.push((path.into(), node["items"].clone()));
        }
        for (name, property) in
            node["properties"].as_object().into_iter().flatten().filter(|_| depth > 0)
        {
            let name = name.replace('-', "__dash__").replace("namespace", "__namespace__");
            let known = self.values.len();
            self.enter(&format!("{path}.{name}"), property, depth - 1);
            if self.values.len() > known {
                self.presences
                    .extend([format!("has({path}.{name})"), format!("{path}.?{name}.hasValue()")]);
            }
        }
    }

    fn expression(&self, ty: char, depth: usize, choices: &mut Choices<'_>) -> String {
        let one_of = |all: &[String], choices: &mut Choices<'_>| choices.any(all).cloned();
        let special = match ty {
            'H' => one_of(&self.presences, choices),
            'E' => one_of(&self.equalities, choices).or_else(|| one_of(&self.presences, choices)),
            'Z' => Some(one_of(&self.sized, choices).unwrap_or("0".into())),
            'O' => choices.any(&self.lists).map(|(path, item)| {
                let mut inner = self.clone();
                inner.lists.clear();
                inner.enter("o", item, 1);
                inner.equalities.push(format!("o in {path}"));
                let body = inner.expression('B', depth.max(1), choices);
                format!("{path}.{}(o, {body})", choices.pick(&["all", "exists", "exists_one"]))
            }),
            _ => None,
        };
        let Some(&(_, literals, templates)) = GRAMMAR.iter().find(|(letter, ..)| *letter == ty)
        else {
            return special.unwrap_or_else(|| self.expression('B', depth, choices));
        };
        let split = |all: &'static str| all.split(';').map(str::trim).collect::<Vec<_>>();
        if depth > 0 && !templates.is_empty() && (ty == 'B' || !choices.one_in(3)) {
            return self.fill(choices.pick(&split(templates)), depth - 1, choices);
        }
        let paths: Vec<_> = self.values.iter().filter(|(_, letter)| *letter == ty).collect();
        match choices.any(&paths) {
            Some((path, _)) if !choices.one_in(4) => path.clone(),
            _ if ty == 'S' => format!("'{}'", choices.pick(TEXTS)),
            _ => choices.pick(&split(literals)).into(),
        }
    }

    fn fill(&self, template: &str, depth: usize, choices: &mut Choices<'_>) -> String {
        let (mut scope, mut text, mut chars) =
            (self.clone(), String::new(), template.chars().peekable());
        while let Some(c) = chars.next() {
            match (c, chars.next_if(|next| "$#".contains(c) && next.is_ascii_uppercase())) {
                ('$', Some(ty)) => text += &format!("({})", scope.expression(ty, depth, choices)),
                (_, Some(ty)) => scope.values.push((ty.to_lowercase().to_string(), ty)),
                _ => text.push(c),
            }
        }
        text
    }
}

fn letter(node: &Value) -> char {
    match (node["type"].as_str(), node["format"].as_str()) {
        (None, _) => 'X',
        (Some("boolean"), _) => 'B',
        (Some("integer"), _) => 'I',
        (Some("number"), _) => 'D',
        (Some("string"), Some("byte")) => 'Y',
        (Some("string"), Some("duration")) => 'U',
        (Some("string"), Some("date" | "date-time")) => 'T',
        (Some("string"), _) => 'S',
        (Some("array"), _) if letter(&node["items"]) == 'I' => 'L',
        (Some("array"), _) if letter(&node["items"]) == 'S' => 'M',
        _ if node["additionalProperties"]["type"] == "integer" => 'P',
        _ => '?',
    }
}
