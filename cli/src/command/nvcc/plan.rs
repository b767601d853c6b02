//! What `nvcc --dryrun` says that it would do.

use std::collections::BTreeMap;
use std::path::Path;

use serde::{Deserialize, Serialize};

pub const PREFIX: &str = "#$ ";

/// The PTX that `cicc` writes for one virtual architecture, of any source file.
#[derive(Clone, Serialize, Deserialize)]
pub struct Unit {
    /// The options of each run of `ptxas` that the PTX has to get through, in the build or in a driver.
    pub assemblies: Vec<Vec<String>>,
    /// Whether the build itself makes machine code of it.
    pub is_assembled: bool,
}

#[derive(Default)]
pub struct Plan {
    /// Those that its profile sets.
    pub variables: BTreeMap<String, String>,
    /// By virtual architecture. Only those whose PTX is of any use are here.
    pub units: BTreeMap<String, Unit>,
    /// The files that `cicc` compiles.
    pub sources: Vec<String>,
    /// The names of the files of PTX that are inputs of `nvcc` itself, and that it assembles.
    pub given_ptx: Vec<String>,
    pub embeds_ptx: bool,
    pub has_steps: bool,
}

/// The arguments of `cicc`.
#[derive(Clone, Copy)]
pub struct Cicc<'a>(pub &'a [String]);

impl<'a> Cicc<'a> {
    fn value(self, option: &str) -> Option<&'a str> {
        self.0.windows(2).rfind(|pair| pair[0] == option).map(|pair| &*pair[1])
    }

    fn has(self, option: &str) -> bool {
        self.0.iter().any(|it| it == option)
    }

    pub fn architecture(self) -> Option<&'a str> {
        self.value("-arch")
    }

    pub fn source(self) -> Option<&'a str> {
        self.value("--orig_src_path_name").or(self.value("--orig_src_file_name"))
    }

    /// `None` if it writes IR instead.
    pub fn ptx(self) -> Option<&'a str> {
        self.value("-o").filter(|_| !self.has("-lto") && !self.has("--emit-optix-ir"))
    }
}

/// The arguments of `ptxas`, in the order that `nvcc` gives them.
pub struct Ptxas<'a> {
    pub options: &'a [String],
    pub input: &'a str,
    /// There is none if it only checks the syntax, for a virtual architecture.
    pub output: Option<&'a str>,
}

impl<'a> Ptxas<'a> {
    pub fn new(arguments: &'a [String]) -> Option<Self> {
        match arguments {
            [options @ .., input, flag, output] if flag == "-o" => {
                Some(Self { options, input, output: Some(output) })
            }
            [options @ .., input] => Some(Self { options, input, output: None }),
            [] => None,
        }
    }
}

pub fn file_name(path: &str) -> &str {
    Path::new(path).file_name().and_then(|name| name.to_str()).unwrap_or(path)
}

impl Plan {
    pub fn parse(dry_run: &str) -> Self {
        let (mut plan, mut steps) = (Self::default(), Vec::new());
        for line in dry_run.lines().filter_map(|line| line.strip_prefix(PREFIX)) {
            let is_name = |name: &str| name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
            match line.split_once('=').filter(|(name, _)| is_name(name)) {
                Some((name, value)) => _ = plan.variables.insert(name.into(), value.into()),
                None => steps.extend(shlex::split(line).filter(|words| !words.is_empty())),
            }
        }
        plan.has_steps = !steps.is_empty();
        let runs_of =
            |program| steps.iter().filter(move |it| file_name(&it[0]) == program).map(|it| &it[1..]);
        let mut assemblies = Vec::from_iter(runs_of("ptxas").filter_map(Ptxas::new));
        let options_for_driver = runs_of("fatbinary").flatten().find_map(|it| it.strip_prefix("--cmdline="));

        for cicc in runs_of("cicc").map(Cicc) {
            plan.sources.extend(cicc.source().map(str::to_owned));
            let (Some(architecture), Some(ptx)) = (cicc.architecture(), cicc.ptx()) else { continue };
            let own = assemblies.extract_if(.., |it| it.input == ptx).filter(|it| it.output.is_some());
            let mut own = Vec::from_iter(own.map(|it| it.options.to_vec()));
            let is_assembled = !own.is_empty();
            if !is_assembled {
                // The linker will start again from the IR.
                if cicc.has("-olto") {
                    continue;
                }
                let mut options = options_for_driver.and_then(shlex::split).unwrap_or_default();
                options.push(format!("-arch={}", architecture.replace("compute_", "sm_")));
                options.extend(cicc.has("--device-c").then(|| "--compile-only".into()));
                own.push(options);
            }
            plan.units.insert(architecture.into(), Unit { assemblies: own, is_assembled });
        }
        plan.sources.dedup();
        plan.embeds_ptx = runs_of("fatbinary").flatten().any(|it| it.contains("kind=ptx"));
        assemblies.retain(|it| it.output.is_some());
        plan.given_ptx = assemblies.iter().map(|it| file_name(it.input).to_owned()).collect();
        plan
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const DRY_RUN: &str = r#"a wrapper's greeting
#$ _SPACE_= 
#$ INCLUDES="-I/a b/include"
#$ gcc -D__CUDA_ARCH__=800 -E "k.cu" -o "t.ii"
#$ "$CICC_PATH/cicc" --orig_src_path_name "/a b/k.cu" -arch compute_80 "t.ii" -o "k.80.ptx"
#$ ptxas -arch=sm_86 -m64 -v "k.80.ptx"  -o "k.86.cubin"
#$ ptxas -arch=sm_89 -m64 -v "k.80.ptx"  -o "k.89.cubin"
#$ cicc --orig_src_path_name "/a b/k.cu" -arch compute_90a "t.ii" -o "k.90.ptx"
#$ ptxas -arch=compute_90a -m64 -v "k.90.ptx"
#$ cicc --orig_src_path_name "/a b/k.cu" -arch compute_100 "t.ii" -o "k.100.ptx" -olto "k.ltoir"
#$ ptxas -arch=sm_86 -m64 "mine/own.ptx"  -o "own.cubin"
#$ fatbinary -64 --cmdline="-v  -maxrregcount=40 " "--image3=kind=ptx,sm=90a,file=k.90.ptx"
"#;

    #[test]
    fn each_text_of_ptx_is_followed_to_its_assemblers() {
        let plan = Plan::parse(DRY_RUN);
        let lines = |unit: &Unit| Vec::from_iter(unit.assemblies.iter().map(|options| options.join(" ")));
        assert_eq!(Vec::from_iter(plan.units.keys()), ["compute_80", "compute_90a"]);
        assert_eq!(lines(&plan.units["compute_80"]), ["-arch=sm_86 -m64 -v", "-arch=sm_89 -m64 -v"]);
        assert_eq!(lines(&plan.units["compute_90a"]), ["-v -maxrregcount=40 -arch=sm_90a"]);
        assert_eq!((plan.sources, plan.given_ptx), (vec!["/a b/k.cu".into()], vec!["own.ptx".into()]));
        assert_eq!(Vec::from_iter(plan.variables.values()), ["\"-I/a b/include\"", " "]);
    }
}
