"""The models. `registry` lists them; `contract` says what each must provide."""
