//! Bytes by key, in IndexedDB.

use js_sys::{Function, Promise, Reflect, Uint8Array};
use wasm_bindgen::prelude::*;
use wasm_bindgen_futures::JsFuture;

const STORE: &str = "files";

#[wasm_bindgen]
extern "C" {
    type Request;
    type Database;
    type Transaction;
    type Store;

    #[wasm_bindgen(catch, js_namespace = indexedDB, js_name = open)]
    fn open_database(name: &str) -> Result<Request, JsValue>;
    #[wasm_bindgen(method, getter)]
    fn result(this: &Request) -> JsValue;
    #[wasm_bindgen(method, setter)]
    fn set_onupgradeneeded(this: &Request, handler: &JsValue);
    #[wasm_bindgen(method, js_name = createObjectStore)]
    fn create_store(this: &Database, name: &str);
    #[wasm_bindgen(method, catch)]
    fn transaction(this: &Database, store: &str, mode: &str) -> Result<Transaction, JsValue>;
    #[wasm_bindgen(method)]
    fn close(this: &Database);
    #[wasm_bindgen(method, js_name = objectStore)]
    fn store(this: &Transaction, name: &str) -> Store;
    #[wasm_bindgen(method, catch)]
    fn put(this: &Store, value: &Uint8Array, key: &str) -> Result<Request, JsValue>;
    #[wasm_bindgen(method, catch)]
    fn get(this: &Store, key: &str) -> Result<Request, JsValue>;
    #[wasm_bindgen(method, catch)]
    fn delete(this: &Store, key: &str) -> Result<Request, JsValue>;
}

pub async fn put(key: &str, bytes: &[u8]) -> Result<JsValue, JsValue> {
    transact(|store| store.put(&bytes.into(), key)).await
}

pub async fn get(key: &str) -> Result<Vec<u8>, JsValue> {
    Ok(transact(|store| store.get(key))
        .await?
        .dyn_into::<Uint8Array>()?
        .to_vec())
}

pub async fn remove(key: &str) -> Result<JsValue, JsValue> {
    transact(|store| store.delete(key)).await
}

/// Waits for the whole transaction, since that is where a full disk shows.
async fn transact(
    ask: impl FnOnce(&Store) -> Result<Request, JsValue>,
) -> Result<JsValue, JsValue> {
    let opening = open_database("isocline")?;
    let upgrading: Request = opening.clone().unchecked_into();
    let upgrade = Closure::<dyn Fn()>::new(move || {
        upgrading
            .result()
            .unchecked_into::<Database>()
            .create_store(STORE)
    });
    opening.set_onupgradeneeded(upgrade.as_ref());
    settled(&opening, "onsuccess", "onerror").await?;
    let database: Database = opening.result().unchecked_into();
    let transaction = database.transaction(STORE, "readwrite")?;
    database.close();
    let request = ask(&transaction.store(STORE))?;
    settled(&transaction, "oncomplete", "onabort").await?;
    Ok(request.result())
}

fn settled(target: &JsValue, success: &str, failure: &str) -> JsFuture {
    JsFuture::from(Promise::new(&mut |resolve: Function, reject: Function| {
        _ = Reflect::set(target, &success.into(), &resolve);
        _ = Reflect::set(target, &failure.into(), &reject);
    }))
}
