//! Loads a generated kernel over this program's own memory, and gives it a place in the function table.
//!
//! A function pointer in wasm is an index into that table, so Rust then calls the kernel as it would its own code.

use isocline::kernel::{self, Compiled, Compiler, Entry};
use js_sys::WebAssembly::{Instance, Module, Table};
use js_sys::{Object, Reflect, Uint8Array};
use std::cell::RefCell;
use wasm_bindgen::prelude::*;

thread_local! {
    /// Places in the table that kernels have given up. It can only grow.
    static VACANT: RefCell<Vec<u32>> = RefCell::default();
}

/// A kernel's place in the table.
struct Place(u32);

impl Drop for Place {
    fn drop(&mut self) {
        VACANT.with_borrow_mut(|vacant| vacant.push(self.0));
    }
}

pub fn install() {
    let compiler = Compiler {
        generate: kernel::generate,
        load: |bytes| load(bytes).inspect_err(warn).ok(),
    };
    // SAFETY: `load` gives the module's entry, instantiated with this memory and with `kernel::import`'s functions.
    unsafe { kernel::set_compiler(compiler) }
}

#[wasm_bindgen]
extern "C" {
    /// The interpreter takes over and gives the same numbers, so only a developer needs to know.
    #[wasm_bindgen(js_namespace = console)]
    fn warn(cause: &JsValue);
}

fn load(bytes: &[u8]) -> Result<Compiled, JsValue> {
    let module = Module::new(&Uint8Array::from(bytes))?;
    let table = wasm_bindgen::function_table().unchecked_into::<Table>();
    let imports = Object::new();
    let host = Object::new();
    Reflect::set(&imports, &kernel::HOST.into(), &host)?;
    Reflect::set(&host, &kernel::MEMORY.into(), &wasm_bindgen::memory())?;
    for import in Module::imports(&module) {
        let name = Reflect::get(&import, &"name".into())?;
        if let Some(function) = name.as_string().and_then(|name| kernel::import(&name)) {
            Reflect::set(&host, &name, &table.get(function as usize as u32)?.into())?;
        }
    }
    let entry = Reflect::get(
        &Instance::new(&module, &imports)?.exports(),
        &kernel::ENTRY.into(),
    )?;
    let place = VACANT
        .with_borrow_mut(Vec::pop)
        .map_or_else(|| table.grow(1), Ok)?;
    table.set(place, entry.unchecked_ref())?;
    Ok(Compiled {
        // SAFETY: the table holds a function of this type at this place.
        entry: unsafe { std::mem::transmute::<usize, Entry>(place as usize) },
        home: Box::new(Place(place)),
    })
}
