" Vim syntax file for rewrite's rule language.
if exists('b:current_syntax')
  finish
endif

syntax keyword rewriteDeclaration alias fact import layer modes op option pass pred use
syntax keyword rewriteKeyword as for if in
syntax keyword rewriteCondition contract inexact ninf nnan nsz gfx
syntax match   rewriteCondition "\<\%(ftz\|rtz\)\%(16\|32\|64\)\=\>"
syntax keyword rewriteLiteral false inf nan true
syntax match   rewriteLiteral "\<\%(0[xX]\x\+\|\d\+\%(\.\.\d\+\|\.\d*\)\=\%([eE][-+]\=\d\+\)\=\)"
syntax match   rewriteOpcode "\<\h[[:alnum:]_{}]*\ze\%(@\w\+\)\=[[(]"
" A layer may have opcodes and variables of these names.
syntax match   rewriteKeyword "\<\%(and\|not\|or\)\>[[(@]\@!"
syntax match   rewriteDeclaration "\<\%(enum\|modifier\)\ze\s\+[[:alpha:]_{]\|\<sizes\ze\s\+\d"
syntax match   rewriteKeyword "\<\%(flag\|limit\|promises\|where\|within\)\ze\s\+[[:alnum:]_{(~-]"
syntax match   rewriteKeyword "\<\%(poison\|trap\|invalid\)\ze\s\+if\>"
syntax match   rewriteName "^\s*\zs\h[[:alnum:]_{}]*\ze\s*:"
syntax match   rewriteType "\<\%(u\=int\|float\|bool\)\%(\d\+\|{\w\+}\)\=\%(x\d\+\)\=\w\@!"
syntax match   rewriteSize "@\w\+"
syntax match   rewriteConstant "#\h\w*\|#\=?"
syntax match   rewriteArrow "[=~]>"
syntax region  rewriteString start=+"+ skip=+\\.+ end=+"+ oneline
syntax match   rewriteComment "//.*" contains=@Spell

highlight default link rewriteDeclaration PreProc
highlight default link rewriteKeyword Keyword
highlight default link rewriteCondition Special
highlight default link rewriteLiteral Number
highlight default link rewriteOpcode Function
highlight default link rewriteName Label
highlight default link rewriteType Type
highlight default link rewriteSize Type
highlight default link rewriteConstant Constant
highlight default link rewriteArrow Operator
highlight default link rewriteString String
highlight default link rewriteComment Comment

let b:current_syntax = 'rewrite'
