description: Translate a file, and save the translation if asked.
inputs:
  path: { type: string, description: The file to translate }
  language: { type: string, description: The language to translate it into }
  save_as: { type: string, default: "", description: "The file to save it in, if any" }
steps:
  read:
    call: files/read_text_file
    with: { path: "${{ inputs.path }}" }
    expect: "!text.contains('\uFFFD')" # What is not UTF-8 would be damaged.
  reword:
    call: host/generate
    with: { text: "${{ steps.read.text }}", instructions: "Translate the text into ${{ inputs.language }}." }
  write:
    call: files/write_file
    if: inputs.save_as != ''
    with:
      path: ${{ inputs.save_as }}
      content: ${{ steps.reword.text }}
output: ${{ steps.reword.text }}
