// What we use of @huggingface/tokenizers. Its own declarations do not resolve under Node's rules for
// modules, so tsconfig.json points here instead.

export class Tokenizer {
  constructor(definition: object, config: object);
  model: { unk_token_id?: number } | null;
  post_processor:
    ((tokens: string[], pair: string[] | null, addSpecialTokens: boolean) => Framed) | null;
  tokenize(text: string): string[];
  token_to_id(token: string): number | undefined;
  id_to_token(id: number): string | undefined;
  decode(
    ids: number[],
    options: { skip_special_tokens: boolean; clean_up_tokenization_spaces: boolean },
  ): string;
}

export interface Framed {
  tokens: string[];
  /** A post-processor that adds nothing leaves the second text apart. */
  tokens_pair?: string[] | null;
  token_type_ids?: number[];
}
