description: List the files in a folder.
inputs:
  path: { type: string, default: ".", description: The folder }
steps:
  list:
    call: files/list_directory
    with: { path: "${{ inputs.path }}" }
output: ${{ steps.list.text }}
