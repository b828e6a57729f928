/* Storage that a script can see as a typed array.
 *
 * The array belongs to V8, so it stays valid after its tensor is gone and can be transferred. Its
 * address and length are fetched again for every op, since it can be detached or shrunk.
 *
 * An array that C holds outlives its tensor by one collection, which is enough to make it old, and
 * old arrays drive V8 into full collections. So where JS can be relied on to hold the array (in
 * Handle.array), C refers to it only weakly.
 */
#ifndef CN_BINDING_EXPOSURE_H
#define CN_BINDING_EXPOSURE_H

#include "binding/call.h"

/* A vector whose storage is the script's array. With `widened`, JavaScript has no array for the
 * dtype, so it is a Float32Array, which is converted before each use. */
cn_tensor *cn_share_array(cn_call *call, napi_value array, cn_dtype dtype, bool widened);
/* Moves a tensor's whole storage into a new array of the right length. */
void cn_expose(cn_call *call, cn_tensor *tensor, napi_value array, bool widened);
/* Call this after writing to a storage, whose array may be a widened copy. */
void cn_update_array(cn_call *call, const cn_storage *storage);
/* Makes C hold the array, if there is one, because JS will not know of all its users. */
void cn_hold_array(cn_call *call, const cn_tensor *tensor);
/* NULL if the storage has no array. */
napi_value cn_exposed_array(cn_call *call, const cn_storage *storage);

/* The engine's cn_host.refresh and cn_host.forget. */
void cn_refresh_exposure(cn_ctx *cx, cn_storage *storage);
void cn_forget_exposure(cn_ctx *cx, cn_storage *storage);

#endif
